# frozen_string_literal: true

# Has Puppet compile one node of the environment in the working directory. The request comes as JSON
# on stdin, and the catalog or the error goes as JSON to stdout. Nothing is applied.

require 'json'
require 'tmpdir'

begin
  require 'puppet'
rescue LoadError
  abort 'this Ruby has no Puppet'
end

# Without PuppetDB, Puppet passes over a collector of exported resources with only a warning.
module NoteExports
  class << self
    attr_accessor :wanted
  end

  def evaluate
    NoteExports.wanted = true
    super
  end
end

# Keeps Puppet away from this machine's own settings, code and state.
def settings_for(request, scratch)
  directories = %w[confdir codedir vardir logdir rundir vendormoduledir basemodulepath]
  settings = directories.to_h { |name| [name, File.join(scratch, '.puppet', name)] }
  settings['hiera_config'] = File.expand_path(request['global_config']) if request['global_config']
  settings.merge('environmentpath' => scratch, 'environment' => request['environment'])
end

def start_puppet(request, scratch)
  File.symlink(Dir.pwd, File.join(scratch, request['environment']))
  Puppet.initialize_settings(settings_for(request, scratch).map { |name, value| "--#{name}=#{value}" })
  Puppet::Pops::Evaluator::Collectors::ExportedCollector.prepend(NoteExports)
end

def environment_for(request)
  Puppet.lookup(:environments).get!(request['environment']).override_with(
    manifest: File.expand_path(request['manifest']),
    modulepath: request['module_path'].map { |path| File.expand_path(path) }
  )
end

def node_for(request, environment)
  facts = { 'clientversion' => Puppet.version, 'clientnoop' => false }.merge(request['facts'])
  node = Puppet::Node.new(request['name'], environment: environment)
  node.fact_merge(Puppet::Node::Facts.new(node.name, facts))
  usual = Puppet::Context::TrustedInformation.new('remote', node.name, {}).to_h
  node.trusted_data = usual.merge(request['trusted'])
  node
end

def relative(path)
  path&.delete_prefix("#{Dir.pwd}/")
end

def catalog_of(node)
  compiler = Puppet::Parser::Compiler.new(node)
  catalog = compiler.compile { |compiled| JSON.parse(compiled.filter(&:virtual?).to_json) }
  catalog['resources'].each { |resource| resource['file'] &&= relative(resource['file']) }
  catalog['collects_exports'] = true if NoteExports.wanted
  catalog
end

def report_of(error)
  return { message: error.message } unless error.is_a?(Puppet::ParseErrorWithIssue)

  { message: error.basic_message.gsub("#{Dir.pwd}/", ''), file: relative(error.file), line: error.line }
end

def answer_to(request)
  environment = environment_for(request)
  Puppet.override(current_environment: environment, rich_data: true) do
    catalog_of(node_for(request, environment))
  end
rescue StandardError => e
  { error: report_of(e) }
end

# What the project's own code prints must not get into the answer.
output = $stdout.dup
$stdout.reopen($stderr)
request = JSON.parse($stdin.read)
abort 'this is no name of an environment' unless request['environment'].match?(/\A\w+\z/)
Dir.mktmpdir do |scratch|
  start_puppet(request, scratch)
  output.write(JSON.generate(answer_to(request)))
end
output.flush
