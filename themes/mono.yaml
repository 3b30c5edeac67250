# No colour at all. NO_COLOR selects it.
version: 1
styles:
  muted: dim
  strong: bold
  border: dim
  accent: bold
  cursor: reverse
  resting-cursor: bold
  flash: bold underline
  winner: bold
  merged: bold
  overridden: dim strike
  changed: bold
  masked: italic
  unknown: italic
  unmatched: underline
  warning: bold
  error: bold
