-- Reads a view's protections from GET_DDL. That needs no privilege but to own the view, and it shows that a policy
-- or a tag is there even to a role that may not see it, which POLICY_REFERENCES and TAG_REFERENCES do not.
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")

---Clauses are kept as Snowflake wrote them, so a kind of policy that is not known here is kept too.
---@class vlroute.SnowflakeProtections
---@field is_secure boolean?
---@field clauses string # the view's own, each after a space
---@field columns string[] # all that it has
---@field column_clauses table<string, string> # of those that have any
---@field arguments table<string, string[]> # the columns that policies read, by the column that they protect or ""

local VIEWS_PER_QUERY = 100
local BEFORE_ARGUMENTS = tables.words("USING ON KEY KEYS")
local NESTING = { ["("] = 1, [")"] = -1 }

---@param token vlroute.Token?
---@return string? # nil for a string or a quoted name
local function keyword(token)
  return token and (token.type == "word" or token.type == "symbol") and token.text:upper() or nil
end

---@param token vlroute.Token
---@return string
local function name_of(token)
  return token.type == "quoted" and token.value or token.text:upper()
end

---@param tokens vlroute.Token[]
---@param at integer
---@return integer? # how many tokens a clause has that begins here and is no protection
local function unwanted(tokens, at)
  local word, following = keyword(tokens[at]), keyword(tokens[at + 1])
  if word == "COMMENT" and following == "=" then
    return 3
  elseif word == "COMMENT" and (tokens[at + 1] or {}).type == "string" or word == "COPY" and following == "GRANTS" then
    return 2
  end
end

---Reads the clauses of a column or of the view.
---@param ddl string
---@param tokens vlroute.Token[]
---@param at integer
---@return string clauses
---@return string[] arguments
---@return integer at # the comma, parenthesis or AS that ends them
local function read_clauses(ddl, tokens, at)
  local pieces, arguments, depth, is_in_arguments = {}, {}, 0, false
  while tokens[at] do
    local token, word = tokens[at], keyword(tokens[at])
    local skipped = depth == 0 and unwanted(tokens, at)
    if depth == 0 and (word == "," or word == ")" or word == "AS") then
      break
    elseif not skipped then
      depth = depth + (NESTING[word] or 0)
      if NESTING[word] then
        is_in_arguments = word == "(" and BEFORE_ARGUMENTS[keyword(tokens[at - 1])] or false
      elseif is_in_arguments and word ~= "," then
        arguments[#arguments + 1] = name_of(token)
      end
      local is_apart = not pieces[1] or token.first > tokens[at - 1].last + 1
      pieces[#pieces + 1] = (is_apart and " " or "") .. ddl:sub(token.first, token.last)
    end
    at = at + (skipped or 1)
  end
  return table.concat(pieces), arguments, at
end

---@param ddl string
---@param syntax vlroute.Syntax
---@return vlroute.SnowflakeProtections? # nil if it has none
---@return string? unkeepable
local function read(ddl, syntax)
  local tokens, at = sql.tokens(ddl, syntax) or {}, 1
  local found = { columns = {}, column_clauses = {}, arguments = {} }
  while tokens[at] and keyword(tokens[at]) ~= "VIEW" do
    found.is_secure, at = found.is_secure or keyword(tokens[at]) == "SECURE", at + 1
  end
  repeat
    at = at + 2
  until keyword(tokens[at]) ~= "."
  if keyword(tokens[at]) == "(" then
    while tokens[at + 1] and keyword(tokens[at]) ~= ")" do
      local name, clauses, arguments, after = name_of(tokens[at + 1]), read_clauses(ddl, tokens, at + 2)
      found.arguments[name], at = arguments, after
      found.columns[#found.columns + 1], found.column_clauses[name] = name, clauses ~= "" and clauses or nil
    end
    at = at + 1
  end
  found.clauses, found.arguments[""], at = read_clauses(ddl, tokens, at)
  if keyword(tokens[at]) ~= "AS" then
    return nil, "vlroute cannot read its policies and tags from what GET_DDL gives"
  end
  for i = 1, at do
    if (keyword(tokens[i]) or ""):find("^#") or tokens[i].text == "'#UNKNOWN_VALUE'" then
      return nil, "it has a policy or a tag that this role may not see; grant the role APPLY on that"
    end
  end
  return (found.is_secure or found.clauses ~= "" or next(found.column_clauses)) and found or nil
end

---@param engine vlroute.SnowflakeEngine
---@param found vlroute.Found[]
return function(engine, found)
  local selects, statements = {}, {}
  for i, view in ipairs(found) do
    selects[i] = ("SELECT %d, GET_DDL('VIEW', %s, TRUE)"):format(i, engine:literal(engine:name(view.object)))
  end
  for first = 1, #selects, VIEWS_PER_QUERY do
    table.insert(statements, table.concat(tables.slice(selects, first, first + VIEWS_PER_QUERY - 1), " UNION ALL "))
  end
  local texts = {}
  for _, rows in ipairs(engine:queries(statements)) do
    for _, row in ipairs(rows) do
      texts[tonumber(row[1])] = row[2] or nil
    end
  end
  for i, view in ipairs(found) do
    view.listed.sql = view.listed.sql or texts[i]
    view.listed.protections, view.listed.unkeepable = read(texts[i] or "", engine.dialect.syntax)
  end
end
