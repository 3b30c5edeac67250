class ntp (
  Array[String] $servers,
  String        $package,
  String        $config,
  String        $service,
) {
  package { $package: ensure => installed }
  -> file { $config: content => $servers.map |$server| { "server ${server} iburst\n" }.join }
  ~> service { $service: ensure => running, enable => true }
}
