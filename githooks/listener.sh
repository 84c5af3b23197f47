# shellcheck shell=sh
# What the reference-transaction hook does once git has moved refs. They are on stdin, as lines of OLD NEW REF.
# This runs in a trap, where a bare `return` would give the status from before the trap.
: "${scripts:?}"
# shellcheck source=githooks/common.sh
. "$scripts/common.sh"

listen() {
	is_skipped && return 0
	[ -f "$scripts/in-config" ] && ! git_runs_config_hooks && hyphae other-git "$PPID" </dev/null
	if [ -f "$private/armed/$PPID.awaits" ]; then
		end_of_push
	else
		read -r old new ref 2>/dev/null
		case ${GIT_REFLOG_ACTION-},$ref in
		pull*,ORIG_HEAD | pull*,REBASE_HEAD) pull_has_fetched ;;
		pull*,refs/remotes/* | pull*,refs/tags/* | pull*,refs/hyphae/*) mark_unheard ;;
		,HEAD | ,refs/heads/* | revert,HEAD | revert,refs/heads/*) is_rebasing || branch_has_moved ;;
		esac
	fi
}

# A git before 2.54 ignores hooks in the config. `in-config` lists the gits that are known to run them.
git_runs_config_hooks() {
	while IFS= read -r known_git; do
		[ "$known_git" = "${GIT_EXEC_PATH-}" ] && return 0
	done <"$scripts/in-config"
	return 1
}

# Git reports each branch of a push by itself, and pre-push has written down which one to wait for.
# In a submodule that --recurse-submodules pushes, stdin cannot be read. Python then looks at the ref itself.
end_of_push() {
	IFS= read -r awaited <"$private/armed/$PPID.awaits"
	updates=$(cat 2>/dev/null)
	case $updates in
	'' | *"$awaited"*) printf '%s\n' "$updates" | hyphae second-step "$PPID" ;;
	esac
}

# Git runs no other hook in a pull that is up to date. Any other is announced by post-merge or post-rewrite.
pull_has_fetched() {
	if is_rebasing; then # git 2.30 first reports these refs once the rebase has put HEAD on what was fetched
		mark_unheard
	elif git merge-base --is-ancestor FETCH_HEAD HEAD 2>/dev/null || handed_over_changes_stop_it; then
		[ -f "$scripts/heard" ] && read -r heard <"$scripts/heard" && [ "$heard" = "$PPID" ] && return 0
		echo "$PPID" 2>/dev/null >"$scripts/heard"
		announce_now
	else
		mark_unheard
	fi
}

# Changes that went out in a parcel stop the pull that brings them back, and `arrive` gets past that.
handed_over_changes_stop_it() {
	[ "$(git config --bool hyphae.code)" = true ] && ! git read-tree -n -m -u HEAD FETCH_HEAD
} 2>/dev/null

# The file `unheard` is not empty from the start of a pull until its news has been announced.
mark_unheard() {
	[ -s "$scripts/unheard" ] || echo pull 2>/dev/null >"$scripts/unheard"
}

announce_now() {
	# shellcheck source=githooks/announce.sh
	. "$scripts/announce.sh"
	announce reference-transaction </dev/null
}

branch_has_moved() {
	[ -s "$scripts/unheard" ] && announce_now
	[ "$old" = "$new" ] && return 0
	if [ -n "$(git rev-list --no-walk --grep="^This reverts commit $old" "$new" 2>/dev/null)" ] && is_our_commit "$old"; then
		is_turned_off || say "You reverted hyphae's commit of your threads, not your own last commit." \
			"To revert that one instead: git reset --keep $old && git revert $old~"
	fi
	if [ "$(git config --bool hyphae.autoSend 2>/dev/null)" = true ]; then
		hyphae committed "$PPID" </dev/null >/dev/null 2>&1 &
	fi
}

listen
