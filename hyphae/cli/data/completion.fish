function __hyphae_complete
    set -l words (commandline -opc)
    while set -q words[1]; and not string match -q '*hyphae' -- $words[1]
        set -e words[1]
    end
    set -e words[1]
    set -l typed (commandline -ct)
    git hyphae completion fish --word=(string escape -- $words) --word="$typed" 2>/dev/null
end

complete -c git-hyphae -f -a '(__hyphae_complete)'
complete -c hyphae -f -a '(__hyphae_complete)'
complete -c git -f -n '__fish_seen_subcommand_from hyphae' -a '(__hyphae_complete)'
complete -c git-hyphae -c hyphae -F -n '__fish_seen_subcommand_from repos project --home'
