# The shop, behind nginx.
class profile::web (
  String  $server_name,
  String  $database_url,
  String  $user,
  Integer $workers = 2,
) {
  require profile::base

  package { 'nginx': ensure => installed }

  file { '/etc/shop.env':
    content => "DATABASE_URL=${database_url}\n",
    group   => 'www',
    mode    => '0640',
    notify  => Service['shop'],
  }
  file { '/etc/nginx/nginx.conf':
    content => epp('profile/nginx.conf.epp'),
    require => Package['nginx'],
    notify  => Service['nginx'],
  }

  service { 'shop': ensure => running }
  -> service { 'nginx': ensure => running }
}
