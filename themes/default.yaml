# The terminal's own background, foreground and 16 colours. It names neither white nor black, so it
# suits light terminals as well as dark ones.
version: 1
styles:
  text: ""
  muted: dim
  strong: bold
  border: dim
  focus: cyan
  accent: cyan bold
  cursor: default reverse
  resting-cursor: bold
  flash: yellow reverse
  key: ""
  string: green
  number: cyan
  constant: magenta
  source: lightblue    # plain blue is too dark to read on many black backgrounds
  winner: green bold
  merged: cyan bold
  overridden: dim strike
  changed: yellow bold
  masked: magenta italic
  unknown: yellow italic
  unmatched: yellow underline
  warning: yellow
  error: red bold
