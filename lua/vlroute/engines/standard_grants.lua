-- What an engine does about grants unless its own file says otherwise. Only one whose facts say `has_grants` is asked.
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

---A grant on a schema or a catalog, without which one on a view is of no use.
---@class vlroute.Need: vlroute.Grant
---@field catalog string?
---@field schema string? # nil for the catalog itself

---@class vlroute.EngineGrants
---@field privileges string[]? # those that a view can have, as they are listed; any words if nil
local Engine = {}

---Do `publish` and `comment` leave a view's grants in place? If not, they are listed before and given again after.
Engine.keeps_grants = true

---A grant that a user asks for, spelled as `list_grants` would give it. It must not connect.
---@param privilege string
---@param principal string
---@return vlroute.Grant?
---@return string? fault # why there is no such grant on a view
function Engine:as_grant(privilege, principal)
  if self.privileges and not tables.set(self.privileges)[privilege:upper()] then
    return nil, ("%q is no privilege on a view; they are %s"):format(privilege, wording.series(self.privileges))
  elseif not privilege:find("^%a[%a_ ]*$") then
    return nil, ("%q is no privilege"):format(privilege)
  end
  return { privilege = privilege:upper(), principal = principal }
end

---What else the holder of a grant needs, to use the view. It must not connect.
---@param _view vlroute.Object
---@param _source vlroute.Object
---@param _grant vlroute.Grant
---@return vlroute.Need[]
function Engine:needs(_view, _source, _grant)
  return {}
end

---Lists, in bulk, the grants that have been made on these very objects: none that is inherited, and none of their owner's.
---For a schema or a catalog it may give all who hold a need, by whatever right, since no need is ever revoked.
---@param _objects vlroute.Object[] # of one catalog, and all there: views, schemas (no `name`) and itself (no `schema`)
---@param _catalog string? # that catalog, which may have none of the objects yet
---@return table<string, vlroute.Grant[]>? # by object id, and nothing for one that has none; nil if the catalog has no grants
---@return table<string, string>? owners # by a view's id, if known: the principal that needs no grant on it
function Engine:list_grants(_objects, _catalog)
  return nil
end

---What stands between GRANT or REVOKE and the principal.
---@param self vlroute.Engine
---@param object vlroute.Object
---@param grant vlroute.Grant
---@return string
function Engine.privilege_on(self, object, grant)
  return ("%s ON %s%s"):format(grant.privilege, object.name and "" or "SCHEMA ", self:name(object))
end

---@param self vlroute.Engine
---@param principal string
---@return string # in SQL
function Engine.principal(self, principal)
  return self:quote(principal)
end

---@param self vlroute.Engine
---@param object vlroute.Object # a view, or what `needs` named
---@param grant vlroute.Grant
---@return string[]
function Engine.grant(self, object, grant)
  local option = grant.is_grantable and " WITH GRANT OPTION" or ""
  return { ("GRANT %s TO %s%s"):format(self:privilege_on(object, grant), self:principal(grant.principal), option) }
end

---@param self vlroute.Engine
---@param view vlroute.Object
---@param grant vlroute.Grant
---@return string[]
function Engine.revoke(self, view, grant)
  return { ("REVOKE %s FROM %s"):format(self:privilege_on(view, grant), self:principal(grant.principal)) }
end

return Engine
