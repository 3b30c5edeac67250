# PostgreSQL for the shop.
class profile::db (
  String            $host,
  Integer           $port,
  Sensitive[String] $password,
  Integer           $max_connections = 100,
) {
  require profile::base

  package { 'postgresql': ensure => installed }
  -> file { '/etc/postgresql/site.conf':
    content => "listen_addresses = '${host}'\nport = ${port}\nmax_connections = ${max_connections}\n",
  }
  ~> service { 'postgresql': ensure => running }

  file { '/root/.pgpass':
    content => Sensitive("${host}:${port}:shop:shop:${password.unwrap}\n"),
    mode    => '0600',
  }
}
