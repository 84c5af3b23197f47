# zsh's own git completion calls _git-hyphae; the one that ships with git calls _git_hyphae.
_git-hyphae() {
	emulate -L zsh
	local -a arguments found
	local word start=${words[(i)*hyphae]} last=${cword:+$((cword + 1))}
	for word in "${(@)words[start+1,${last:-$CURRENT}]}"; do
		arguments+=("--word=$word")
	done
	found=(${(f)"$(git hyphae completion zsh "${arguments[@]}" 2>/dev/null)"})
	_ret=0
	if (($#found)); then compadd -M 'm:{a-zA-Z}={A-Za-z}' -a found; else compadd -f -- ${~PREFIX}*(N); fi
}
_git_hyphae() { _git-hyphae; }
compdef _git-hyphae git-hyphae hyphae
