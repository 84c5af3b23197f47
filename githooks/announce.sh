# shellcheck shell=sh
# Announces what has arrived from other machines. Python starts only when there may be something to say.

: "${scripts:?}" "${private:?}"
NETWORK_SECONDS=30

# The argument is the event's name, for the log.
announce() {
	is_skipped && return 0
	[ -s "$scripts/unheard" ] && true 2>/dev/null >"$scripts/unheard"
	read_settings
	[ -n "$has_switch" ] && is_turned_off && return 0
	home=${HYPHAE_REPO_ROOT:-$home}
	# The list of known versions is the project's, also once the shell has entered the home.
	case $private in /*) ;; *) private=$PWD/$private ;; esac
	# A background send that failed is tried again.
	case ${GIT_REFLOG_ACTION-} in pull*) [ -f "$private/send.owed" ] && { hyphae "$1" --fetch; return 0; } ;; esac
	case ${home:-.},${GIT_REFLOG_ACTION-} in
	.,pull*) announce_pull "$1" ;;
	.,*) has_news && hyphae "$1" ;;
	*,pull*) if (enter_home && home_remote_has_news); then hyphae "$1" --fetch; else announce_home "$1"; fi ;;
	*) announce_home "$1" ;;
	esac
}

announce_pull() {
	if [ -z "$state_remote" ]; then
		# With no refspec, as in the work tree of a bare clone, only Python knows what to fetch.
		hyphae "$1" --fetch
		return 0
	fi
	if ! pull_brought_state; then
		set -f
		# shellcheck disable=SC2086 # a refspec has no space
		with_time_limit git -c core.hooksPath=/dev/null -c hook.reference-transaction.enabled=false fetch --quiet \
			--no-write-fetch-head --no-tags --no-prune --no-recurse-submodules --no-auto-gc --refmap= \
			-- "$state_remote" $refspecs >/dev/null ||
			say "Could not fetch your other machines' news from $state_remote. To see why: git hyphae status"
		set +f
	fi
	has_news && hyphae "$1"
}

announce_home() {
	if (enter_home && store_names | has_unknown_object) ||
		{ [ -s "$private/watched" ] && has_unknown_object <"$private/watched"; }; then
		hyphae "$1"
	fi
}

# One call of git gives all that the hooks need of its config.
read_settings() {
	has_switch='' home='' state_remote='' refspecs='' has_other_remote='' upstreams=''
	while IFS= read -r line; do
		key=${line%% *} value=${line#* }
		case $line in
		hyphae.enabled*) has_switch=yes ;;
		hyphae.home\ *) home=$value ;;
		remote.*:refs/hyphae/*) key=${key#remote.} && state_remote=${key%.fetch} refspecs="$refspecs $value" ;;
		remote.origin.fetch\ *) ;;
		remote.*) has_other_remote=yes ;;
		branch.*) upstreams="$upstreams $value" ;;
		esac
	done <<-END
		$(git config --get-regexp '^(hyphae\.(enabled|home)|remote\..*\.fetch|branch\..*\.merge)$' 2>/dev/null)
	END
}

# The refspecs that `init` added are not used by a pull that names a branch or a URL, or pulls from another remote.
pull_brought_state() {
	names=''
	set -f
	for word in ${GIT_REFLOG_ACTION#pull}; do
		case $word in -* | \(*) ;; *) names="$names $word" ;; esac
	done
	set +f
	case $names in
	" $state_remote") ;;
	'')
		[ -z "$has_other_remote" ] && return 0
		grep -q -E "'(refs/hyphae/|hyphae)[^']*' of " "${GIT_DIR:-.git}/FETCH_HEAD" 2>/dev/null
		;;
	*) return 1 ;;
	esac
}

# Whether HEAD, a fetched branch or the state ref holds a version of the store that hyphae has not looked at, a pull
# has brought new notes of a parcel, or a branch that another machine of the user's stands on has moved.
has_news() {
	{
		[ -f "$private/watched" ] && while IFS= read -r line; do printf '%s\n' "$line"; done <"$private/watched"
		store_names
	} | has_unknown_object
}

# For a pipeline: replaces the shell that runs it.
store_names() {
	echo 'HEAD:.hyphae head'
	echo 'refs/hyphae/state tip'
	in_branch='%(if:equals=refs/remotes)%(refname:rstrip=-2)%(then):.hyphae%(end)'
	exec git for-each-ref --format="%(objectname)$in_branch tip" refs/remotes refs/hyphae/pulled 2>/dev/null
}

# Reads lines of NAME KIND. hyphae/travel/waiting/known.py writes the lines of OBJECT KIND that are no news to the file `known`.
has_unknown_object() {
	offline_git cat-file --batch-check='%(objectname) %(rest)' | has_unknown_line
} 2>/dev/null

# The notes that this clone has sent are no news either.
has_unknown_line() {
	[ -f "$private/known" ] || return 0
	own=$private/parcel/sent-tips
	[ -f "$own" ] || own=/dev/null
	grep -q -v -F -f "$private/known" -f "$own" -e ' missing'
}

# For a pipeline too. A partial clone does not fetch the objects that it lacks.
offline_git() {
	GIT_NO_LAZY_FETCH=1 GIT_ALLOW_PROTOCOL=none exec git "$@"
}

# For a subshell: makes git work on the home repo.
enter_home() {
	unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_CONFIG_PARAMETERS
	case $home in \~ | \~/*) home=$HOME${home#\~} ;; esac
	CDPATH='' cd -- "$home" 2>/dev/null || exit 0 # Python says what is wrong with it
}

# Whether the home's remote has notes that this project has not looked at, or a commit that the home lacks, on the
# state ref or on a branch that the home follows. For a subshell.
home_remote_has_news() {
	place=$home patterns='' notes='' commits=''
	read_settings
	[ -n "$state_remote" ] || return 0
	set -f
	for refspec in $refspecs; do
		refspec=${refspec#+} && patterns="$patterns ${refspec%%:*}"
	done
	# shellcheck disable=SC2086 # the name of a ref has no space
	listed=$(with_time_limit git ls-remote -- "$state_remote" $patterns $upstreams) || {
		say "Could not fetch $place. To see why: git hyphae status"
		return 1
	}
	while read -r commit ref; do
		case $ref in */hyphae/parcels/*) notes="$notes $commit" ;; ?*) commits="$commits $commit" ;; esac
	done <<-END
		$listed
	END
	# shellcheck disable=SC2086
	[ -n "$notes" ] && printf '%s tip\n' $notes | has_unknown_line && return 0
	[ -n "$commits" ] || return 1
	# shellcheck disable=SC2086
	case $(printf '%s\n' $commits | offline_git cat-file --batch-check='%(rest)' 2>/dev/null || echo ' missing') in
	*' missing'*) ;;
	*) return 1 ;;
	esac
}

# Runs a command, and ends it when the time is up or at Ctrl-C.
with_time_limit() {
	"$@" &
	job=$!
	(
		sleep "$NETWORK_SECONDS" &
		trap 'kill $!; exit' TERM HUP
		wait $! && kill "$job"
	) >/dev/null &
	timer=$!
	trap 'kill "$job"' INT
	wait "$job"
	status=$?
	trap - INT
	kill "$timer"
	return "$status"
} </dev/null 2>/dev/null
