# shellcheck shell=bash
_whowins() {
  local candidate
  COMPREPLY=()
  while IFS= read -r candidate; do
    COMPREPLY+=("$candidate")
  done < <("${1/#\~/$HOME}" completions bash --before="${COMP_LINE:0:COMP_POINT}" --after="${COMP_LINE:COMP_POINT}" \
    --word="$2" 2>/dev/null)
}
complete -o bashdefault -o default -F _whowins whowins
