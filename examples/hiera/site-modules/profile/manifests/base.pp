# What every node gets.
class profile::base (
  String                        $motd,
  Array[String]                 $packages,
  Array[Integer]                $open_ports,
  Hash[String, Integer]         $sysctl,
  Hash[String, Hash]            $users,
  Enum['debug', 'info', 'warn'] $log_level = 'info',
) {
  contain ntp

  package { $packages: ensure => installed }

  group { ['deploy', 'www']: ensure => present }
  create_resources('user', $users, { ensure => present })

  file { '/etc/motd': content => "${motd}\n" }

  file { '/etc/sysctl.d/50-site.conf':
    content => $sysctl.map |$name, $value| { "${name} = ${value}\n" }.join,
    notify  => Exec['load sysctl'],
  }
  exec { 'load sysctl':
    command     => '/sbin/sysctl --system',
    refreshonly => true,
  }

  file { '/etc/nftables.conf':
    content => epp('profile/nftables.conf.epp', { ports => $open_ports, log_level => $log_level }),
  }
  ~> service { 'nftables': ensure => running }
}
