php_version: "8.3"
