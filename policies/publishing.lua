-- SQL that runs after a view is published, such as grants and tags. examples/grants has a project's own.

---@class vlroute.PublishingContext: vlroute.EnvironmentContext
---@field name fun(relation: {catalog: string?, schema: string, name: string?}): string # a view or schema, in SQL
---@field quote fun(name: string): string # one identifier, such as a role
---@field literal fun(text: string): string

---@class vlroute.Publishing
local publishing = {}

---Nobody gains access unless a project says so. A view is published again when its statements change,
---and they run with each publish, so they must be safe to repeat.
---@param _route vlroute.Route
---@param _ctx vlroute.PublishingContext
---@return string[] statements
function publishing.statements(_route, _ctx)
  return {}
end

return publishing
