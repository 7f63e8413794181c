-- Which model reads which, by published catalog, as Mermaid or DOT.
local vlroute = require("vlroute")

local parser = vlroute.parser("Draws the models, grouped by the catalog in which they are published.")
parser:argument("env", "The environment (default: as for `vlroute routes`)"):args("?")
parser:flag("--stored", "Draw what is stored, and not what the files say")
parser:option("--format", "mermaid or dot", "mermaid"):choices({ "mermaid", "dot" })
local args = parser:parse()

local models = vlroute.load({ environment = args.env, stored = args.stored }).models

-- Names appear only in labels. There, all but plain characters are written as entities, which stay text.
local SYNTAXES = {
  mermaid = {
    open = "flowchart LR",
    group = '  subgraph g%d["%s"]',
    node = '    m%d["%s"]',
    close_group = "  end",
    edge = "  m%d --> m%d",
    view_edge = "  m%d -.-> m%d",
    entity = "#%d;",
  },
  dot = {
    open = "digraph vlroute {\n  rankdir=LR;\n  node [shape=box];",
    group = '  subgraph cluster_%d {\n    label="%s";',
    node = '    m%d [label="%s"];',
    close_group = "  }",
    edge = "  m%d -> m%d;",
    view_edge = "  m%d -> m%d [style=dotted];",
    close = "}",
    entity = "&#%d;",
  },
}
local syntax = SYNTAXES[args.format]

---@param text string
---@return string
local function label(text)
  -- Mermaid reads Markdown in labels, where an underscore at the edge of a word starts emphasis.
  local escaped = text:gsub("%c", " "):gsub("()([^%w. \128-\255])", function(at, character)
    local is_inner = character == "_" and text:find("^_*%w", at) and text:sub(1, at):find("%w_*$")
    if not is_inner then
      return syntax.entity:format(character:byte())
    end
  end)
  if args.format == "dot" then
    return (escaped:gsub("&#92;", "\\\\")) -- Graphviz reads escapes after entities
  end
  return (escaped:gsub("direction ", "direction#32;")) -- or Mermaid takes the whole line for that statement
end

local numbers, catalogs, groups, further = {}, {}, {}, {}

---@param number integer
---@param name {schema: string?, name: string}
---@param view vlroute.Relation?
local function add_node(number, name, view)
  local catalog = view and (view.catalog or "published") or "not published"
  if not groups[catalog] then
    catalogs[#catalogs + 1] = catalog
    groups[catalog] = {}
  end
  local shown = vlroute.resolver.show({ schema = name.schema, name = name.name })
  table.insert(groups[catalog], syntax.node:format(number, label(shown)))
end

-- A model stands with its first view. Each further view hangs from it by a dotted line.
for number, model in ipairs(models) do
  numbers[model.id] = number
  add_node(number, model.model, model.view)
  for i = 2, #model.views do
    local own = #models + #further + 1
    add_node(own, model.views[i], model.views[i])
    further[#further + 1] = syntax.view_edge:format(number, own)
  end
end

local unsure = {}
for _, model in ipairs(models) do
  unsure[#unsure + 1] = model.may_read_more and vlroute.resolver.show(model.model):gsub("%c", "?") or nil
end
if unsure[1] then
  local warning = "warning: dbt's files do not tell all that %s%s reads, so edges may be missing\n"
  local others = unsure[2] and (" (and %d more)"):format(#unsure - 1) or ""
  io.stderr:write(warning:format(unsure[1], others), "help: use a manifest, with --dbt-manifest\n")
end

print(syntax.open)
for number, catalog in ipairs(catalogs) do
  print(syntax.group:format(number, label(catalog)))
  print(table.concat(groups[catalog], "\n"))
  print(syntax.close_group)
end
for number, model in ipairs(models) do
  for _, parent in ipairs(model.parents) do
    if numbers[parent] then
      print(syntax.edge:format(numbers[parent], number))
    end
  end
end
for _, edge in ipairs(further) do
  print(edge)
end
if syntax.close then
  print(syntax.close)
end
