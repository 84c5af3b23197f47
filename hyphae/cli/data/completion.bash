# shellcheck shell=bash
# Git's own completion calls _git_hyphae for `git hyphae`.
_git_hyphae() {
	local position=0 word arguments=()
	while ((position < COMP_CWORD)) && [[ ${COMP_WORDS[position]} != *hyphae ]]; do
		position=$((position + 1))
	done
	for word in "${COMP_WORDS[@]:position+1:COMP_CWORD-position}"; do
		arguments+=("--word=$word")
	done
	COMPREPLY=()
	while IFS= read -r word; do
		[[ ${COMP_WORDS[COMP_CWORD]} == [\"\']* ]] || printf -v word '%q ' "$word"
		COMPREPLY+=("$word")
	done < <(git hyphae completion bash "${arguments[@]}" 2>/dev/null)
}
complete -o default -o nospace -F _git_hyphae git-hyphae hyphae
