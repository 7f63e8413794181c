-- Writes the model files of a generated SQLMesh project. Each name ends in its file's number, so none collide.
local tables = require("vlroute.base.tables")
local words = require("spec.generated.sqlmesh.words")

local Writer = {}
Writer.__index = Writer

-- `project` has its `dialect` without options, `gateways`, `infers_names`, `has_catalogs` and `suffixes_catalog`.
function Writer.new(random, project, number)
  return setmetatable({ random = random, project = project, number = number, dialect = project.dialect }, Writer)
end

function Writer:quoted(text)
  return self.random:pick(words.DIALECTS[self.dialect]):format(text)
end

-- A part of a name. `variable` is a blueprint's, which the part must hold.
function Writer:part(suffix, variable)
  local random = self.random
  variable = variable or random:maybe(30, { "plain", "odd", "level", "gateway", "per_gateway" })
  if variable then
    local word = random:pick({ "@{%s}", "x_@{%s}", "@{%s}_Y", "T_@%s" }):format(variable)
    word = suffix ~= "" and word:gsub("@([%w_]+)$", "@{%1}") .. suffix or word
    return random:chance(20) and self:quoted(word) or word
  end
  local quoted = random:chance(30) and self:quoted(random:pick(random:pick({ words.PLAIN, words.ODD })) .. suffix)
  return quoted or random:pick(words.PLAIN) .. suffix
end

function Writer:name(variable)
  local random = self.random
  local parts = { self:part(""), self:part("_" .. self.number, variable) }
  if random:chance(15) and self.dialect ~= "snowflake" then
    parts[1] = random:pick({ "@plain", "@odd", "@VAR('plain')", "@IF(@flag, 'One', Other)" })
  elseif random:chance(15) and self.project.has_catalogs then
    table.insert(parts, 1, self:part(""))
  elseif random:chance(5) and not self.project.suffixes_catalog then
    table.remove(parts, 1)
  end
  return table.concat(parts, ".")
end

function Writer:gateway()
  local random, gateways = self.random, self.project.gateways
  return random:maybe(30, gateways)
end

-- What may stand between two tokens.
function Writer:gap()
  local own = self.dialect == self.project.dialect and words.DIALECTS[self.dialect].comment or "--"
  local odd = {
    "\n\t",
    " /* it's, a) */ ",
    " -- kind SEED, it's\n",
    " " .. own .. " a; b\n",
    " {# a, b #} ",
    "\u{A0}",
    "\u{2003}",
  }
  return self.random:maybe(15, odd) or self.random:pick({ " ", "\n  " })
end

function Writer:property(key, value)
  local random = self.random
  if
    key ~= "name"
    and key ~= "dialect"
    and key ~= "gateway"
    and value:find("^%a+$")
    and value ~= "NULL"
    and random:chance(10)
  then
    return key .. ": " .. value
  end
  key = random:maybe(15, { key:upper(), key:sub(1, 1):upper() .. key:sub(2) }) or key
  return (key == "dialect" and key or random:chance(5) and self:quoted(key) or key) .. self:gap() .. value
end

function Writer:sql_blueprints()
  local random = self.random
  return random:pick({
    "((area := north), (AREA := 'South East'))",
    (words.DIALECTS[self.dialect][1] == "[%s]" and "(%s)" or "[%s]"):format(
      "(area := 'a.b', flag := true), (area := 7, flag := false)"
    ),
    "((area = One), (area = 'two'))",
    "(area := Sole)",
    ("((area := %s), (area := c.d))"):format(self:quoted("Quoted")),
    "@EACH(@areas, x -> (area := @x))",
    "@EACH(p, Q, (x) -> (area := in_@x))",
    "@EACH([(a, 1), (B, 2)], (x, y) -> (area := @x, level := @y))",
    "@IF(@flag, ((area := a), (area := b)), ((area := c), (area := d)))",
    "()",
  })
end

function Writer:any_sql(is_named)
  local random, properties = self.random, {}
  local function add(key, value)
    table.insert(properties, value and random:number(#properties + 1) or #properties + 1, value and { key, value })
  end
  local dialect = random:maybe(20, words.DIALECT_NAMES) or random:maybe(5, { self.dialect })
  self.dialect = dialect or self.dialect
  add("dialect", dialect and random:pick({ "%s", "'%s'" }):format(dialect))
  local blueprints = is_named and random:chance(20) and self:sql_blueprints() or nil
  add("blueprints", blueprints)
  add("name", is_named and self:name(blueprints and "area") or nil)
  local kind, gateway = random:maybe(70, words.KINDS), self:gateway()
  add("kind", kind)
  add("gateway", gateway and random:pick({ "%s", "'%s'" }):format(gateway))
  add("enabled", random:maybe(1, words.ENABLED_BY_SQLMESH) or random:maybe(30, words.ENABLED))
  for _ = 1, random:number(4) - 1 do
    add(random:pick(words.OTHER_PROPERTIES):match("^(%S+) (.*)"))
  end
  if kind and random:chance(10) then
    table.insert(properties, 1, { "kind", "EMBEDDED" })
  end
  local written = tables.map(properties, function(property)
    return self:gap() .. self:property(property[1], property[2])
  end)
  local text = ("%s%s%s(%s%s%s);%s"):format(
    random:maybe(20, { "-- A model (of sorts)\n", "/* MODEL (name a.b); */\n", "\n\n", "{# note #}\n", ";" }) or "",
    random:pick({ "MODEL", "MODEL", "model", "Model" }),
    random:pick({ " ", "", "\n" }),
    table.concat(written, ","),
    written[1] and random:maybe(20, { "," }) or "",
    self:gap(),
    kind and kind:find("^SEED") and ""
      or "\nSELECT 1 AS id, '2024-01-01' AS ds" .. random:pick({ "", ";", "\n-- end\n" })
  )
  return random:chance(10) and text:gsub("\n", "\r\n") or text
end

-- SQLMesh rewrites a block that has variables in the project's dialect, which garbles the quotes of another.
function Writer:sql(is_named)
  self.dialect = self.project.dialect
  local text = self:any_sql(is_named)
  local quotes_alike = words.DIALECTS[self.dialect][1] == words.DIALECTS[self.project.dialect][1]
  return (quotes_alike or not text:find("@")) and text or self:sql(is_named)
end

-- SQLMesh takes the decorator only under its own name, but a call under any.
local IMPORTS = {
  { "from sqlmesh import model", "model" },
  { "from sqlmesh.core.model import (\n    kind,\n    model,\n)", "model" },
  { "from sqlmesh import (\n    ExecutionContext,\n    model as define,\n)", "define" },
  { "import sqlmesh as sm", "sm.model" },
}
local KINDS = "from sqlmesh.core.model.kind import IncrementalByUniqueKeyKind, ModelKindName"
local FORMATTED = { '"%%s" %% %s', '"{}".format(%s)', '"{name}".format(name=%s)' }
local BLUEPRINTS = {
  '[{"area": "North"}, dict(AREA="a b"), {"area": -1}]',
  '[{"area": x} for x in ("a", "B")]',
  '[{"area": f"{x}_{y}"} for x, y in [("a", 1), ("b", 2)]]',
  '"@EACH(@areas, x -> (area := @x))"',
}

-- `helpers.py` has the wrapper that some of these use.
function Writer:python(is_named)
  local random, constants, arguments = self.random, {}, {}
  local function add(key, value)
    if value and random:chance(30) then
      local constant = (key or "name"):upper()
      constants[#constants + 1], value =
        random:pick({ "%s = %s", "%s: object = (\n%s\n)" }):format(constant, value), constant
    end
    arguments[#arguments + 1] = value
      and (key and (random:chance(10) and "**{'%s': %s}" or "%s=%s"):format(key, value) or value)
  end
  local blueprints, gateway = is_named and random:maybe(20, BLUEPRINTS) or nil, self:gateway()
  local name = is_named and ("%q"):format(self:name(blueprints and "area")) or nil
  add(
    random:maybe(30, { "name" }),
    name and (random:maybe(2, { "str(%s)" }) or random:maybe(15, FORMATTED) or "%s"):format(name)
  )
  add("columns", '{"id": "int", "ds": "text"}')
  add("blueprints", blueprints)
  add("kind", random:maybe(60, words.PYTHON_KINDS))
  add("gateway", gateway and ("%q"):format(gateway))
  add("enabled", random:maybe(25, words.PYTHON_ENABLED))
  add("is_sql", random:maybe(20, { "True", "False" }))
  add("description", random:maybe(20, { '"""Not code: ),\nmodel("x.y")"""' }))
  local is_call = is_named and random:chance(8)
  local import, decorator = table.unpack(IMPORTS[random:number(is_call and #IMPORTS or 2)])
  local listed = table.concat(arguments, random:pick({ ", ", ",  # a, b)\n    " }))
  local definition = 'def execute(context, **kwargs):\n    return "SELECT 1 AS id, 2 AS ds"\n'
  local ending = is_call
      and random:pick({
        ("%s%s(%s)(execute)\n"):format(definition, decorator, listed),
        ("from helpers import wrapped\n%swrapped(execute, %s)\n"):format(definition, listed),
      })
    or ("@%s(%s)\n%s"):format(decorator, listed, definition)
  return table.concat({ import, KINDS, table.concat(constants, "\n"), ending }, "\n")
end

return Writer
