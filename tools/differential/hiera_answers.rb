# frozen_string_literal: true

# Answers hiera.py's questions with Puppet, or with the hiera 3 gem, in one process. Each line of the input is a
# project; each line of the output has its answers: {"value": ...}, {"error": ...} or {} for an undefined key.
%w[date hiera json puppet tmpdir yaml].each { |library| require library }

UNDEFINED = Object.new

# The gem was written for a Psych whose `load` took anchors and dates.
def YAML.load(text, **) = safe_load(text, permitted_classes: [Symbol, Date, Time], aliases: true)

def plain(value)
  case value
  when Hash then value.to_h { |key, item| [key.is_a?(String) ? key : JSON.generate(key), plain(item)] }
  when Array then value.map { plain(_1) }
  when Float then value.finite? ? value : value.to_s
  else value.respond_to?(:unwrap) ? plain(value.unwrap) : value
  end
end

def answer
  value = yield
  value.equal?(UNDEFINED) ? {} : { value: plain(value) }
rescue Exception => e # The gem raises bare Exceptions.
  { error: e.message }
end

def ask_puppet(root, name, facts, questions)
  Puppet[:hiera_config] = "#{root}/global/hiera.yaml"
  environments = Puppet::Environments::Directories.new(File.dirname(root), [])
  Puppet.override(environments: environments) do
    node = Puppet::Node.new(name, environment: environments.get!(File.basename(root)))
    node.fact_merge(Puppet::Node::Facts.new(name, facts))
    node.add_server_facts({})
    node.trusted_data = { 'certname' => name }
    compiler = Puppet::Parser::Compiler.new(node)
    answers = nil
    compiler.compile do |catalog|
      answers = questions.map do |key, merge|
        invocation = Puppet::Pops::Lookup::Invocation.new(compiler.topscope)
        answer { Puppet::Pops::Lookup.lookup(key, nil, UNDEFINED, true, merge, invocation) }.tap do |result|
          # A failed lookup leaves half-read options behind.
          Puppet::Pops::Lookup::LookupAdapter.clear(compiler) if result[:error]
        end
      end
      catalog
    end
    answers
  end
end

def ask_gem(root, name, facts, questions)
  variables = facts.merge('facts' => facts, 'trusted' => { 'certname' => name }, 'environment' => File.basename(root))
  scope = variables.merge(variables.transform_keys { "::#{_1}" })
  questions.map do |key, merge|
    config = YAML.load_file("#{root}/hiera.yaml").merge(logger: 'noop')
    strategy = merge && merge['strategy']
    if strategy == 'deep'
      options = (config[:deep_merge_options] || {}).merge(merge.except('strategy').transform_keys(&:to_sym))
      config.update(merge_behavior: :deeper, deep_merge_options: options)
    end
    resolution = { 'unique' => :array, 'hash' => :hash, 'deep' => :hash }.fetch(strategy, :priority)
    Dir.chdir(root) { answer { Hiera::Backend.clear!; Hiera.new(config: config).lookup(key, UNDEFINED, scope, nil, resolution) } }
  end
end

Dir.mktmpdir do |state|
  Puppet.runtime[:facter] = Class.new { def method_missing(*) = nil }.new # This machine's facts play no part.
  Puppet.initialize_settings(%w[confdir codedir vardir logdir rundir].map { "--#{_1}=#{state}" } + ['--certname=x'])
  Puppet[:code] = 'undef'
  $stdout.sync = true
  $stdin.each_line do |line|
    project = JSON.parse(line)
    ask = method(project['version'] == 3 ? :ask_gem : :ask_puppet)
    answers = project['nodes'].to_h { |name, facts| [name, ask.call(project['root'], name, facts, project['questions'])] }
    puts JSON.generate(answers, max_nesting: false)
  end
end
