---
profile::base::packages: [dnf-automatic, "--htop"]
profile::web::user: nginx
