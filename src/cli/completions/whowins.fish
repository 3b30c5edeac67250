function __whowins_candidates
    set -l before (commandline --current-process --cut-at-cursor | string collect)
    set -l after (commandline --current-process | string sub --start (math (string length -- $before) + 1))
    set -l candidates (whowins completions fish --before="$before" --after="$after" 2>/dev/null)
    if set -q candidates[1]
        printf '%s\n' $candidates
    else
        __fish_complete_path (commandline --current-token --cut-at-cursor)
    end
end

complete --command whowins --no-files --arguments '(__whowins_candidates)'
