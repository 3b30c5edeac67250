# The site's backup server is being replaced.
backup:
  target: backup.fra.example.com
