# shellcheck shell=sh
# Shared by the hooks. `git hyphae init` copies this folder to hyphae/hooks in the git directory and adds paths.sh.
# Each script sets `scripts` to that folder before it loads this file.

: "${scripts:?}"
# shellcheck disable=SC2034
private=${scripts%/*}

# Runs `git hyphae hook ...`. Returns 127 when the package is gone, so that git works as before.
hyphae() {
	if find_package; then
		# -E and -P: nothing is imported from the user's work tree.
		"$python" -X utf8 -E -P "$package/__main__.py" hook "$@" >&2
	elif can_start "$program" || { program=$(command -v git-hyphae) && can_start "$program"; }; then
		PYTHONPATH='' "$program" hook "$@" >&2
	else
		return 127
	fi
}

find_package() {
	python='' package='' program=''
	# shellcheck disable=SC1091
	[ -f "$scripts/paths.sh" ] && . "$scripts/paths.sh"
	[ -x "$python" ] && [ -f "$package/__main__.py" ]
}

# A relative path would lead into the user's work tree, and the program of a venv that was moved names no Python.
can_start() {
	[ "${1#/}" != "$1" ] && PYTHONPATH='' "$1" --version </dev/null >/dev/null 2>&1
}

say() {
	printf '🌿 [hyphae] %s\n' "$*" >&2
}

# hyphae/install/program.py has the same rule.
is_skipped() {
	case ${HYPHAE_SKIP-} in '' | 0 | [Ff][Aa][Ll][Ss][Ee] | [Nn][Oo] | [Oo][Ff][Ff]) return 1 ;; esac
}

is_turned_off() {
	[ "$(git config --bool hyphae.enabled 2>/dev/null)" = false ]
}

is_rebasing() {
	[ -d "${GIT_DIR:-.git}/rebase-merge" ] || [ -d "${GIT_DIR:-.git}/rebase-apply" ]
}

# See hyphae/store/visibility.py.
hides_a_thread() {
	[ -f .hyphae/active/.gitignore ] || [ -f .hyphae/history/.gitignore ]
}

is_our_commit() {
	[ -n "$(git rev-list --no-walk --grep='^Hyphae-Machine: ' "$1" 2>/dev/null)" ]
}
