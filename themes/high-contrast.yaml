# Everything that is read has a contrast of at least 7 to 1.
version: 1
inherits: dark
palette:
  paper: "#000000"
  ink: "#ffffff"
  faint: "#d0d0d0"
  line: "#bcbcbc"
  cyan-ink: "#5fffff"
  green-ink: "#5fff5f"
  soft-green: "#afffaf"
  orange: "#ffd7af"
  purple: "#ffafff"
  blue-ink: "#afd7ff"
  yellow-ink: "#ffff5f"
  red-ink: "#ffafaf"
styles:
  cursor: ink on paper reverse bold
  resting-cursor: bold underline
