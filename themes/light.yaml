# The styles of `dark`, with other colours under the same names.
version: 1
inherits: dark
palette:
  paper: "#fcfcfa"
  ink: "#24292f"
  faint: "#59616d"
  line: "#8b94a1"
  cyan-ink: "#005f9e"
  green-ink: "#146620"
  soft-green: "#1f6340"
  orange: "#9a4100"
  purple: "#7039b5"
  blue-ink: "#2b52ba"
  yellow-ink: "#7d5400"
  red-ink: "#b81c2c"
styles:
  resting-cursor: "on #e9edf3"
