#compdef whowins

_whowins() {
  local -a candidates
  candidates=(${(f)"$(${(Q)~words[1]} completions zsh --before="${words[1,CURRENT-1]} $QIPREFIX$PREFIX" \
    --after=" ${words[CURRENT+1,-1]}" 2>/dev/null)"})
  if (( $#candidates )); then
    _describe whowins candidates
  else
    compset -P '--*='
    _files
  fi
}

if [[ $funcstack[1] == _whowins ]]; then _whowins "$@"; else compdef _whowins whowins; fi
