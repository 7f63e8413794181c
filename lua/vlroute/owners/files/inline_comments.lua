-- Reads the comments on a query's output columns, by SQLMesh's rules: a comment belongs to the token before it on its
-- line, else to the next one, and a column takes the last of its own.
local resolver = require("vlroute.native.resolver")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")
local terms = require("vlroute.formats.terms")

local NESTING = tables.by_word({ [1] = "( [ { case", [-1] = ") ] } end" })
local OPERATORS = tables.words("not and or is in like ilike between")
local CASTS = tables.words("cast try_cast safe_cast")
local TYPE_ENDINGS = tables.words("precision varying zone")

---@class vlroute.CommentedToken: vlroute.Token
---@field word string # in lower case, if it is a word or a symbol
---@field comment string? # the last that belongs to it

---@param gap string # what stands between two tokens
---@param at integer # a comment's start
---@param dialect vlroute.Dialect
---@return string text
---@return integer after
local function read_comment(gap, at, dialect)
  if gap:sub(at, at + 1) ~= "/*" then
    return gap:match("^([^\n]*)()", at + (gap:sub(at, at) == "#" and 1 or 2))
  end
  local close = gap:find("*/", at + 2, true)
  while close and not sql.tokens(gap:sub(at, close + 1), dialect.syntax) do -- it holds another
    close = gap:find("*/", close + 2, true)
  end
  close = close or #gap + 1
  return gap:sub(at + 2, close - 1), close + 2
end

---@param text string
---@param dialect vlroute.Dialect
---@param ends_query boolean
---@return vlroute.CommentedToken[]
local function commented_tokens(text, dialect, ends_query)
  local tokens = sql.tokens(text, dialect.syntax) or {} --[[@as vlroute.CommentedToken[] ]]
  for i, token in ipairs(tokens) do
    token.word = (token.type == "word" or token.type == "symbol") and token.text:lower() or ""
    local following = tokens[i + 1]
    local gap = following and text:sub(token.last + 1, following.first - 1) or ""
    local at = gap:find("[-/#]")
    local line_end = at and gap:find("\n", 1, true) or math.huge
    while at do
      local comment, after = read_comment(gap, at, dialect)
      local bearer = (at < line_end or (ends_query and i == #tokens - 1)) and token or following
      bearer.comment = comment:match("^.*%S", comment:find("%S") or 1) or ""
      at = gap:find("[-/#]", after)
    end
  end
  return tokens
end

---@param token vlroute.Token
---@return boolean
local function is_name(token)
  return token.type == "word" or token.type == "quoted" or token.type == "variable"
end

---@param tokens vlroute.CommentedToken[]
---@param first integer
---@param last integer
---@return integer? # the first of its operators, outside brackets
local function find_operator(tokens, first, last)
  local depth = 0
  for i = first, last do
    local word = tokens[i].word
    depth = depth + (NESTING[word] or 0)
    if depth == 0 and (OPERATORS[word] or tokens[i].type == "symbol" and not NESTING[word] and word ~= ".") then
      return i
    end
  end
end

---@param tokens vlroute.CommentedToken[]
---@param first integer
---@param last integer
---@return integer? # where the expression ends, if an alias follows it
local function before_alias(tokens, first, last)
  local before = tokens[last - 1]
  if first == last or not is_name(tokens[last]) or tokens[last].word == "end" then
    return nil
  elseif before.word == "as" then
    return last - 2
  end
  local ends_value = before.type ~= "symbol" and not OPERATORS[before.word] or NESTING[before.word] == -1
  return ends_value and not TYPE_ENDINGS[tokens[last].word] and last - 1 or nil
end

---The column that an expression passes on, perhaps in brackets or as another type.
---@param tokens vlroute.CommentedToken[]
---@param first integer
---@return vlroute.Token?
local function passed_on(tokens, first)
  local at = first
  while tokens[at].word == "(" or CASTS[tokens[at].word] or tokens[at + 1] and tokens[at + 1].word == "." do
    at = math.min(at + (tokens[at].word == "(" and 1 or 2), #tokens)
    if at == #tokens then
      return nil
    end
  end
  local after = tokens[at + 1].word
  return is_name(tokens[at]) and (after == "as" or after:find("^[,:)]")) and tokens[at] or nil
end

---@param tokens vlroute.CommentedToken[]
---@param first integer
---@param last integer
---@return vlroute.Token? name
---@return string? comment
local function read_output(tokens, first, last)
  local value_last = before_alias(tokens, first, last)
  local comma = tokens[last + 1].word == "," and tokens[last + 1].comment
  local comment = comma or tokens[last].comment
  if not comment and not find_operator(tokens, first, value_last or last) then -- else it is an operand's
    comment = value_last and (tokens[last - 1].comment or tokens[value_last].comment) or tokens[first].comment
  end
  return value_last and tokens[last] or passed_on(tokens, first), comment
end

---@param tokens vlroute.CommentedToken[]
---@return integer # the last token before the first column
local function skip_select(tokens)
  if tokens[2].word ~= "distinct" and tokens[2].word ~= "all" then
    return 1
  end
  return tokens[3].word == "on" and math.min(select(2, terms.split(tokens, 4)), #tokens) or 2
end

---@param tokens vlroute.CommentedToken[]
---@param first integer
---@param last integer
---@return boolean
local function is_commented_macro(tokens, first, last)
  return tokens[first].type == "variable"
    and tables.filter(tables.slice(tokens, first, last + 1), function(token)
        return token.comment
      end)[1]
      ~= nil
end

---@param text string # the file or query that was scanned
---@param scanned vlroute.ScannedFile # which has `outputs`
---@param dialect vlroute.Dialect
---@param render (fun(text: string): string)? # puts variables in
---@return table<string, string>? # by column
---@return string? # else, the macro or variable that names a column with a comment
return function(text, scanned, dialect, render)
  local span = assert(scanned.outputs)
  local outputs = text:sub(span.first, span.last) .. "\n)"
  local tokens =
    commented_tokens(render and render(outputs) or outputs, dialect, not text:find("^[%a)]", span.last + 1))
  local comments, open = {}, #tokens > 2 and skip_select(tokens) or #tokens
  tokens[open] = { type = "symbol", text = "(", word = "(" } --[[@as table]]
  local outputs_at, close = terms.split(tokens, open)
  for _, output in ipairs(close == #tokens and outputs_at or {}) do
    local first, last = output[1], output[2]
    local name, comment = read_output(tokens, first, last)
    if name and comment and name.has_variable or not name and is_commented_macro(tokens, first, last) then
      return nil, (name or tokens[first]).text
    elseif name and comment then
      comments[resolver.fold(name.value, name.type == "word" and dialect.bare_case or dialect.quoted_case)] = comment
    end
  end
  return comments
end
