# shellcheck shell=sh
# Shared by the hooks. `git hyphae init` copies this folder to hyphae/hooks in the git directory and adds paths.sh.

scripts=${0%/*}
private=${scripts%/*}

# Runs `git hyphae hook ...`. Returns 127 when the package is gone, so that git works as before.
hyphae() {
	python='' package='' program=''
	# shellcheck disable=SC1091
	[ -f "$scripts/paths.sh" ] && . "$scripts/paths.sh"
	if [ -x "$python" ] && [ -f "$package/__main__.py" ]; then
		# -E and -P: nothing is imported from the user's work tree.
		"$python" -X utf8 -E -P "$package/__main__.py" hook "$@" >&2
	elif [ -x "$program" ] && "$program" --version >/dev/null 2>&1; then
		PYTHONPATH='' "$program" hook "$@" >&2
	elif program=$(command -v git-hyphae) && [ "${program#/}" != "$program" ]; then
		PYTHONPATH='' "$program" hook "$@" >&2
	else
		return 127
	fi
}

is_skipped() {
	[ "${HYPHAE_SKIP:-0}" != 0 ]
}

# Whether HEAD, a fetched branch or the state ref holds a version of the store that hyphae has not looked at.
# `store_versions` in hyphae/travel/announce.py writes the same lines to the file `known`.
has_news() {
	[ -f "$private/known" ] || return 0
	{
		echo 'HEAD:.hyphae head'
		echo 'refs/hyphae/state tip'
		git "$@" for-each-ref --format='%(objectname):.hyphae tip' refs/remotes
	} | GIT_NO_LAZY_FETCH=1 GIT_ALLOW_PROTOCOL=none git "$@" cat-file --batch-check='%(objectname) %(rest)' |
		grep -q -v -F -f "$private/known" -e ' missing'
} 2>/dev/null

# Announces what has arrived. Python starts only when there may be something to say.
announce() {
	is_skipped && return
	home=${HYPHAE_REPO_ROOT-}
	if git config --get-regexp '^hyphae\.(enabled|home)$' >/dev/null; then
		[ "$(git config --bool hyphae.enabled 2>/dev/null)" = false ] && return
		home=${home:-$(git config hyphae.home)}
	fi
	case ${home:-.},${GIT_REFLOG_ACTION-} in
	.,*) has_news && hyphae "$1" ;;
	*,pull*) hyphae "$1" --fetch ;;
	*) home_has_news && hyphae "$1" ;;
	esac
}

home_has_news() (
	unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR
	case $home in \~/*) home=$HOME/${home#\~/} ;; esac
	has_news -C "$home"
)
