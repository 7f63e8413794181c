-- Model files: the MODEL block, its values, and the scanner of queries.
local choose_dialect = require("spec.fuzz.dialect")
local exact = require("spec.fuzz.exact")
local header = require("vlroute.owners.files.header")
local names = require("vlroute.owners.files.names")
local scanner = require("vlroute.native.sql")
local sql = require("vlroute.owners.files.sql")
local terms = require("vlroute.formats.terms")

local SCOPE = { a = "text", n = -1, list = { 1, "two" }, raw = { sql = "x.y" } }

return function(input)
  local dialect = choose_dialect(input)
  exact.scan(dialect.syntax)
  local last = 0
  for _, token in ipairs(scanner.tokens(input, dialect.syntax) or {}) do
    assert(token.first > last and input:sub(token.first, token.last) == token.text, "tokens overlap")
    last = token.last
  end
  for _, reference in ipairs(scanner.references(input, dialect.syntax) or {}) do
    assert(reference.first <= reference.last and reference.last <= #input, "a reference is outside the text")
  end

  local file = sql.read(input, "models/m.sql", "models/m.sql", dialect)
  sql.query(file, SCOPE)
  if file.preamble then
    sql.comment(file)
  end
  for _, text in pairs(file.properties) do
    terms.parse(text, file.dialect)
    names.parse(text, file.dialect)
    header.columns(text, file.dialect)
    header.tags(text, file.dialect)
  end
  header.check(file)
  header.kind(file, header.render(file, SCOPE).kind or "VIEW")
  header.is_enabled(file, file.properties.enabled or "true", SCOPE)
end
