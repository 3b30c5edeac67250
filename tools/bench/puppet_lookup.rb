# Looks up every key of some nodes with Puppet, in one process: puppet_lookup.rb FLEET WARM_UP_NODE NODE...
# Prints their data, and the seconds that the lookups took.
%w[json puppet tmpdir yaml].each { |library| require library }

FLEET, WARM_UP, *NAMES = ARGV
def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

# Puppet cannot list a node's keys, so they are read from its files, off the clock.
def keys(name, facts)
  files = ["node/#{name}", 'common/common', *%w[role site stage].map { "#{_1}/#{facts[_1]}" }]
  paths = files.map { "#{FLEET}/data/#{_1}.yaml" }.select { File.exist?(_1) }
  paths.flat_map { YAML.load_file(_1).keys }.uniq - ['lookup_options']
end

def look_up(name, environment)
  facts = JSON.load_file("#{FLEET}/facts/#{name}.json")
  wanted = keys(name, facts)
  node = Puppet::Node.new(name, environment: environment)
  node.fact_merge(Puppet::Node::Facts.new(name, facts))
  node.add_server_facts({})
  node.trusted_data = { 'certname' => name }
  compiler = Puppet::Parser::Compiler.new(node)
  result = nil
  compiler.compile do |catalog|
    started = now
    data = wanted.to_h do |key|
      [key, Puppet::Pops::Lookup.lookup(key, nil, nil, false, nil, Puppet::Pops::Lookup::Invocation.new(compiler.topscope))]
    end
    result = [data, now - started]
    catalog
  end
  result
end

Dir.mktmpdir do |state|
  Puppet.initialize_settings(%w[confdir codedir vardir logdir rundir].map { "--#{_1}=#{state}" } +
                             ["--environmentpath=#{File.dirname(FLEET)}", '--certname=bench'])
  Puppet.override(Puppet.base_context(Puppet.settings)) do
    environment = Puppet.lookup(:environments).get!(File.basename(FLEET))
    look_up(WARM_UP, environment)
    results = NAMES.to_h { [_1, look_up(_1, environment)] }
    puts JSON.generate(nodes: results.transform_values(&:first), seconds: results.values.sum(&:last))
  end
end
