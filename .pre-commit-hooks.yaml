# check reads the whole project, so it takes no file names. A laptop seldom has every password and
# every source, which is why what is missing there does not stop a commit.
- id: whowins-check
  name: whowins check
  description: Find mistakes in Ansible, Hiera and Salt data that take two files to see.
  entry: whowins check --accept-incomplete
  language: rust
  pass_filenames: false
  always_run: true

- id: whowins-check-installed
  name: whowins check
  description: The same, with the whowins that is on the PATH.
  entry: whowins check --accept-incomplete
  language: system
  pass_filenames: false
  always_run: true
