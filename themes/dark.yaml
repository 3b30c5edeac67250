version: 1
inherits: default
palette:
  paper: "#14171f"
  ink: "#d8dee9"
  faint: "#98a2b6"
  line: "#5c6680"
  cyan-ink: "#6cc7f0"
  green-ink: "#8fd68a"
  soft-green: "#a9d8b0"
  orange: "#f5b382"
  purple: "#cdaaf7"
  blue-ink: "#93b4f5"
  yellow-ink: "#f0cc70"
  red-ink: "#ff8f9a"
styles:
  text: ink on paper
  muted: faint
  border: line
  focus: cyan-ink
  accent: cyan-ink bold
  cursor: cyan-ink on paper reverse bold
  resting-cursor: "on #242b3b"
  flash: yellow-ink on paper reverse
  string: soft-green
  number: orange
  constant: purple
  source: blue-ink
  winner: green-ink bold
  merged: cyan-ink bold
  overridden: faint strike
  changed: yellow-ink bold
  masked: purple italic
  unknown: yellow-ink italic
  unmatched: yellow-ink underline
  warning: yellow-ink
  error: red-ink bold
