-- Lets a test work Neovim. Each line of standard input is a JSON list of a function below and its
-- arguments, and gets one line of JSON. Neovim's own client does all that has to do with positions.

local PATIENCE = 120000
local steps = {}

local function wait(what, holds)
  assert(vim.wait(PATIENCE, holds, 5), 'it never came that ' .. what)
end

local buffer = vim.api.nvim_get_current_buf

local function client()
  return vim.lsp.get_clients({ bufnr = 0, name = 'whowins' })[1]
end

local function ask(method, more)
  local parameters = vim.lsp.util.make_position_params(0, client().offset_encoding)
  local answer = assert(client():request_sync(method, vim.tbl_extend('force', parameters, more or {}), PATIENCE, buffer()))
  assert(not answer.err, vim.inspect(answer.err))
  return answer.result
end

local function text()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), '\n') .. '\n'
end

--- The file, the line, and the text that each location covers.
local function places(locations)
  return vim.tbl_map(function(item)
    local covered = item.text:sub(item.col, item.end_col - 1)
    return ('%s:%d %s'):format(vim.fn.fnamemodify(item.filename, ':.'), item.lnum, covered)
  end, vim.tbl_map(function(location)
    return vim.lsp.util.locations_to_items({ location }, client().offset_encoding)[1]
  end, locations))
end

--- Makes the client offer only this encoding. It must come before the first file.
function steps.offer(encoding)
  local usual = vim.lsp.protocol.make_client_capabilities
  vim.lsp.protocol.make_client_capabilities = function()
    return vim.tbl_deep_extend('force', usual(), { general = { positionEncodings = { encoding } } })
  end
end

--- Opens a file, and puts the cursor where `|` stands in a text that the file has.
function steps.go(file, needle)
  if vim.fn.expand('%:.') ~= file then vim.cmd('silent edit ' .. vim.fn.fnameescape(file)) end
  wait('the server is attached', function() return client() and client().initialized end)
  local before, after = needle:match('^(.-)|(.*)$')
  local start = assert(text():find(before .. after, 1, true), needle) + #before
  local above = vim.split(text():sub(1, start - 1), '\n')
  vim.o.virtualedit = 'onemore'
  vim.api.nvim_win_set_cursor(0, { #above, #above[#above] })
  return client().offset_encoding
end

--- Types at the cursor, over so many bytes. Nothing is saved.
function steps.type(over, typed)
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  local lines = vim.split(typed, '\n')
  vim.api.nvim_buf_set_text(0, row - 1, column, row - 1, column + over, lines)
  vim.api.nvim_win_set_cursor(0, { row + #lines - 1, (#lines == 1 and column or 0) + #lines[#lines] })
  -- Neovim sends an edit after a while, or before the next request about that buffer.
  ask('textDocument/hover')
end

function steps.append(line)
  vim.api.nvim_buf_set_lines(0, -1, -1, true, { '' })
  vim.api.nvim_win_set_cursor(0, { vim.api.nvim_buf_line_count(0), 0 })
  steps.type(0, line)
end

function steps.command(line) vim.cmd('silent ' .. line) end

steps.text = text

function steps.hover()
  local hover = ask('textDocument/hover')
  return hover and hover.contents.value or ''
end

--- Waits until the hover has a text.
function steps.hover_with(wanted)
  wait('the hover has ' .. wanted, function() return steps.hover():find(wanted, 1, true) ~= nil end)
  return steps.hover()
end

function steps.definition() return places(ask('textDocument/definition')) end

function steps.references(with_definitions)
  return places(ask('textDocument/references', { context = { includeDeclaration = with_definitions } }))
end

function steps.completions()
  return vim.tbl_map(function(item) return item.label .. ' ' .. item.detail end, ask('textDocument/completion'))
end

function steps.complete(label)
  local item = vim.iter(ask('textDocument/completion')):find(function(item) return item.label == label end)
  vim.lsp.util.apply_text_edits({ item.textEdit }, buffer(), client().offset_encoding)
  return vim.api.nvim_get_current_line()
end

--- The buffer as it looks with its hints, once it has any.
function steps.hinted()
  wait('there are hints', function() return #vim.lsp.inlay_hint.get({ bufnr = 0 }) > 0 end)
  local lines = vim.split(text(), '\n')
  for found in vim.iter(vim.lsp.inlay_hint.get({ bufnr = 0 })):rev() do
    local row, column = found.inlay_hint.position.line + 1, found.inlay_hint.position.character
    lines[row] = ('%s«%s»%s'):format(lines[row]:sub(1, column), found.inlay_hint.label, lines[row]:sub(column + 1))
  end
  return table.concat(lines, '\n')
end

--- Waits until the buffer has diagnostics of a rule, or has none, and lists what they cover.
function steps.diagnostics(rule, are_wanted)
  local function of_rule()
    return vim.tbl_filter(function(it) return it.code == rule end, vim.diagnostic.get(0))
  end
  wait(rule .. ' is as wanted', function() return (#of_rule() > 0) == are_wanted end)
  return vim.tbl_map(function(it)
    local covered = vim.api.nvim_buf_get_text(0, it.lnum, it.col, it.end_lnum, it.end_col, {})[1]
    return ('%d %s'):format(it.lnum + 1, covered)
  end, of_rule())
end

--- Chooses the code action whose title starts so, and waits for another text on the screen.
function steps.act(title)
  local before = text()
  vim.lsp.buf.code_action({ apply = true, filter = function(it) return vim.startswith(it.title, title) end })
  wait('the action is done', function() return text() ~= before end)
  return text()
end

--- Renames the key under the cursor and saves, or returns the refusal.
function steps.rename(name)
  local parameters = vim.lsp.util.make_position_params(0, client().offset_encoding)
  parameters.newName = name
  local answer = assert(client():request_sync('textDocument/rename', parameters, PATIENCE, buffer()))
  if answer.err then return answer.err.message end
  vim.lsp.util.apply_workspace_edit(answer.result, client().offset_encoding)
  vim.cmd('silent wall')
  return ''
end

for line in io.stdin:lines() do
  local call = vim.json.decode(line)
  local is_done, result = pcall(steps[call[1]], unpack(call, 2))
  io.stdout:write(vim.json.encode({ is_done, result == nil and vim.NIL or result }), '\n')
  io.stdout:flush()
end
