node default {
  include profile::base

  case $facts['role'] {
    'web':   { include profile::web }
    'db':    { include profile::db }
    default: {}
  }
}
