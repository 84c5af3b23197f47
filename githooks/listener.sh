# shellcheck shell=sh
# What the reference-transaction hook does once git has moved refs. They are on stdin, as lines of OLD NEW REF.
# This runs in a trap, where a bare `return` would give the status from before the trap.

: "${scripts:?}"
# shellcheck source=githooks/common.sh
. "$scripts/common.sh"

# How many transactions of one git process are heard before the listener steps aside.
MOST_CALLS=8
MOST_CALLS_IN_A_PULLS_FETCH=24

listen() {
	count_call
	if [ "$calls" = 1 ] && [ -f "$scripts/in-config" ] && ! is_skipped && ! git_runs_config_hooks; then
		hyphae other-git "$PPID" </dev/null
	fi
	if [ -f "$private/armed/$PPID.awaits" ]; then
		"$scripts/second-step" "$PPID"
	elif ! is_skipped; then
		read -r _ _ ref 2>/dev/null
		hear "$ref"
	fi
	[ "$calls" -gt "$most_calls" ] && step_aside
}

# The file `calls` holds the last caller's process id, its number of calls, and whether its pull was heard.
count_call() {
	caller='' calls=0 heard=no most_calls=$MOST_CALLS
	[ -f "$scripts/calls" ] && read -r caller calls heard _ <"$scripts/calls"
	case $caller,$calls in "$PPID",[0-9] | "$PPID",[1-9][0-9]) ;; *) calls=0 heard=no ;; esac
	calls=$((calls + 1))
	save_calls
}

save_calls() {
	# Written in place: truncating a file makes some file systems flush it.
	echo "$PPID $calls $heard" 2>/dev/null 1<>"$scripts/calls"
}

# A git before 2.54 ignores hooks in the config. `in-config` lists the gits that are known to run them.
git_runs_config_hooks() {
	while IFS= read -r known_git; do
		[ "$known_git" = "${GIT_EXEC_PATH-}" ] && return 0
	done <"$scripts/in-config"
	return 1
}

# The file `unheard` is not empty from the start of a pull until its news has been announced. It says so if the pull
# has moved the state ref, which is news without a further look.
hear() {
	case ${GIT_REFLOG_ACTION-},$1 in
	pull*,ORIG_HEAD | pull*,REBASE_HEAD)
		[ "$heard" = yes ] && return 0
		heard=yes && save_calls
		# Any other pull is announced when it ends, by post-merge or post-rewrite.
		if is_up_to_date || handed_over_changes_stop_it; then announce_now; else mark_unheard; fi
		;;
	pull*,refs/remotes/* | pull*,refs/tags/* | pull*,refs/hyphae/*)
		most_calls=$MOST_CALLS_IN_A_PULLS_FETCH
		mark_unheard
		case $1 in refs/hyphae/state*) echo "state moved in $GIT_REFLOG_ACTION" 2>/dev/null 1<>"$scripts/unheard" ;; esac
		;;
	,HEAD | ,refs/heads/*) [ -s "$scripts/unheard" ] && ! is_rebasing && announce_now ;;
	esac
}

# Git 2.30 first reports these refs once the rebase has put HEAD on what was fetched.
is_up_to_date() {
	! is_rebasing && git merge-base --is-ancestor FETCH_HEAD HEAD 2>/dev/null
}

# Changes that went out in a parcel stop the pull that brings them back, and `arrive` gets past that.
handed_over_changes_stop_it() {
	[ -f "$private/parcel/sent.json" ] && ! is_rebasing && ! git read-tree -n -m -u HEAD FETCH_HEAD 2>/dev/null
}

mark_unheard() {
	[ -s "$scripts/unheard" ] || echo pull 2>/dev/null >"$scripts/unheard"
}

announce_now() {
	# shellcheck source=githooks/announce.sh
	. "$scripts/announce.sh"
	announce reference-transaction </dev/null
}

# Git looks for the hook anew at each call, so a long rebase or a large fetch goes on at full speed without it.
step_aside() {
	calls=0 && save_calls
	push_is_under_way && return 0
	cmp -s "$0" "$scripts/reference-transaction.template" || return 0 # it holds someone else's lines too
	case $0 in /*) place=$0 ;; *) place=$PWD/$0 ;; esac
	printf '%s\n' "$place" >"$scripts/aside.from" && mv -f "$0" "$scripts/aside" || return 0
	if push_is_under_way; then # it began in the meantime
		listener_returns
	elif find_package; then
		"$python" -I -S "$package/hooks/listener_return.py" "$PPID" "$scripts/aside" "$place" </dev/null >&2
	fi
} 2>/dev/null

push_is_under_way() {
	for record in "$private"/armed/*.awaits; do
		record=${record##*/}
		kill -0 "${record%.awaits}" && return 0
	done
	return 1
}

listen
