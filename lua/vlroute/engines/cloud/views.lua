-- What the cloud engines share in writing a view: comments that fit, a list of columns, and protected columns.
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

local views = {}

---@param text string
---@return integer
local function length_of(text)
  return utf8.len(text) or #text
end

---@param text string
---@param longest integer? # characters
---@return string
local function cut(text, longest)
  if not longest or length_of(text) <= longest then
    return text
  end
  return text:sub(1, utf8.len(text) and utf8.offset(text, longest + 1) - 1 or longest)
end

---Shortens a comment's description, and never the mark after it.
---@param comment string
---@param longest integer # characters
---@return string
function views.fitted(comment, longest)
  if length_of(comment) <= longest then
    return comment
  end
  local description, mark = comment:match("^(.*)(\n\n[^\n]*)$")
  return mark and cut(description, math.max(longest - length_of(mark), 0)) .. mark or comment
end

---@param publication vlroute.Publication
---@param longest integer? # characters
---@return table<string, string> # by column
function views.column_comments(publication, longest)
  local comments = {}
  for _, column in ipairs(publication.column_comments or {}) do
    comments[column.name] = cut(column.comment, longest)
  end
  return comments
end

---The list after a view's name, which must name all of its columns. It is left out if it would say nothing more.
---@param engine vlroute.Engine
---@param publication vlroute.Publication
---@param clauses_of fun(name: string): string # each after a space
---@return string
function views.column_list(engine, publication, clauses_of)
  local says_more = false
  local items = tables.map(publication.columns or {}, function(column)
    local clauses = clauses_of(column.name)
    says_more = says_more or clauses ~= ""
    return engine:quote(column.name) .. clauses
  end)
  return says_more and " (" .. table.concat(items, ", ") .. ")" or ""
end

---@param columns vlroute.Column[]?
---@return string[]
function views.names(columns)
  return tables.map(columns or {}, function(column)
    return column.name
  end)
end

---@param publication vlroute.Publication
---@param reason string
---@param help string
function views.refuse_to_weaken(publication, reason, help)
  local message = ("%s would lose a protection: %s"):format(relations.show(publication.view), reason)
  problems.raise({ message = message, help = help })
end

---A protected column may go. But if another comes as it goes, that may be the same one under a new name.
---@param publication vlroute.Publication
---@param before string[] # the columns that the view had
---@param protected table<string, any> # by column
function views.refuse_renaming(publication, before, protected)
  local after = views.names(publication.columns)
  local was_there, is_there = tables.set(before), tables.set(after)
  local new = not after[1] and "*" or tables.filter(after, function(name)
    return not was_there[name]
  end)[1]
  for name in tables.sorted(protected) do
    if new and not is_there[name] then
      views.refuse_to_weaken(
        publication,
        ("its column %s has a policy or a tag and is gone, and %s may be the same column"):format(name, new),
        "remove the one column and add the other in two applies, or take the policy or tag off the old one"
      )
    end
  end
end

return views
