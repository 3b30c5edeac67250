dependencies:
  - common
