-- Renders the descriptions of a dbt project that is read from its files, with the blocks that doc() names.
local fs = require("vlroute.base.fs")
local jinja = require("vlroute.formats.jinja")
local layout = require("vlroute.owners.dbt.layout")
local scopes = require("vlroute.owners.dbt.scope")
local values = require("vlroute.formats.jinja.values")

---Gives a description's text, or else why only dbt can tell it.
---@alias vlroute.DbtDescribe fun(node: vlroute.Node?): string?, string?

---@param text string # of a Markdown file
---@param blocks table<string, string>
local function add_blocks(text, blocks)
  local at = text:find("{[#%%]")
  while at do
    local name, first = text:match("^{%%[-+]?%s*docs%s+([%w_]+)%s*[-+]?%%}()", at)
    local close, last = text:find(name and "{%%[-+]?%s*enddocs%s*[-+]?%%}" or "#}", at + 2)
    if name and close then
      blocks[name] = text:sub(first, close - 1)
    end
    at = text:find("{[#%%]", close and (name or text:find("^{#", at)) and last or at + 2)
  end
end

---@param source string
---@param scope vlroute.Scope
---@return string
local function render(source, scope)
  if not source:find("{[{%%#]") then
    return source
  end
  return values.text(jinja.value((source:gsub("\n$", "")), scope)) -- Jinja drops the last line's end
end

---@param package vlroute.DbtPackage
---@param files vlroute.DbtFile[]
---@param has_jinja_extensions boolean
---@return table<string, string> # the package's own blocks by name, not rendered
local function read_blocks(package, files, has_jinja_extensions)
  local blocks = {}
  if package.file:get("docs-paths") then
    files = layout.files(package.folder, package.file, package.file_scope, { docs = "docs" }, has_jinja_extensions)
  end
  for _, found in ipairs(files) do
    if found.extension == "md" then
      add_blocks(fs.read(found.file), blocks)
    end
  end
  return blocks
end

---@param package vlroute.DbtPackage
---@param files vlroute.DbtFile[]
---@param has_jinja_extensions boolean
---@return vlroute.DbtDescribe
return function(package, files, has_jinja_extensions)
  local scope, blocks = setmetatable({}, { __index = package.scope }), nil
  function scope.doc(...)
    local arguments = { ... }
    blocks = blocks or read_blocks(package, files, has_jinja_extensions)
    local name = arguments[#arguments]
    local block = (#arguments == 1 or arguments[1] == package.name) and blocks[name]
    local text = block and render(block, scopes.NOTHING)
      or values.fail("the project has no docs block %s", tostring(name))
    return text:match("^.*%S", text:find("%S") or 1) or ""
  end
  return function(node)
    local written = node and (node.text or "")
    if not (written and written:find("{", 1, true)) then
      return written
    end
    local text, fault = values.attempt(render, written, scope)
    return text, fault and fault.template_fault
  end
end
