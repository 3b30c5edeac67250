# Compiles one node with Puppet, and prints its resources: puppet_compile.rb PROJECT NODE
%w[facter json tmpdir].each { |library| require library }

PROJECT, NAME = ARGV
FACTS = JSON.load_file("#{PROJECT}/facts/#{NAME}.json")
# Puppet is not charged for looking at this machine.
Facter.define_singleton_method(:value) { |name| FACTS.dig(*name.to_s.split('.')) }
Facter.define_singleton_method(:to_hash) { FACTS }
require 'puppet'

Dir.mktmpdir do |state|
  Puppet.initialize_settings(%w[confdir codedir vardir logdir rundir basemodulepath].map { "--#{_1}=#{state}" } +
                             ["--environmentpath=#{File.dirname(PROJECT)}", '--certname=bench'])
  Puppet.override(Puppet.base_context(Puppet.settings)) do
    node = Puppet::Node.new(NAME, environment: Puppet.lookup(:environments).get!(File.basename(PROJECT)))
    node.fact_merge(Puppet::Node::Facts.new(NAME, FACTS))
    node.trusted_data = { 'certname' => NAME }
    resources = Puppet::Parser::Compiler.new(node).compile.resources.reject(&:virtual?)
    puts JSON.generate(resources.map(&:ref))
  end
end
