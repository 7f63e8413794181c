-- Relations' names: one that parses can be quoted and read back.
local choose_dialect = require("spec.fuzz.dialect")
local dialects = require("vlroute.model.dialects")
local exact = require("spec.fuzz.exact")
local resolver = require("vlroute.native.resolver")

return function(input)
  local dialect = choose_dialect(input)
  exact.scan(dialect.syntax)
  resolver.environment(input)
  resolver.name_views(
    { { catalog = input, name = input } },
    { { suffixed = "catalog", syntax = dialect.syntax } },
    input
  )
  resolver.table_name(input, input, input)
  dialects.fold(dialect, input)
  local key = resolver.parse(input, dialect.syntax)
  if not key or not utf8.len(input) then
    return
  end
  local catalog, schema, name = resolver.split(key)
  assert(resolver.key(catalog, schema, name) == key, "the parts do not give the key")
  local quoted = dialects.quote(dialect, name)
  local again = resolver.parse("_." .. quoted, dialect.syntax)
  assert(again == resolver.key(nil, "_", name, dialect.quoted_case), "the quoted name reads as another")
end
