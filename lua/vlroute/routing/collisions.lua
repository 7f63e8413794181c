-- One name, one model. No policy has a say in this.
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local collisions = {}

---@param report vlroute.Report
---@param message string
---@param notes string[]
---@param help string
local function conflict(report, message, notes, help)
  table.sort(notes)
  report:add({ message = message, notes = notes, help = help })
end

---Keeps one model of each name. An external model gives way to any other, since it only describes a table.
---@param all vlroute.Model[]
---@param config vlroute.Config
---@param report vlroute.Report
---@return vlroute.Model[]
function collisions.distinct(all, config, report)
  local keys = {}
  for i, model in ipairs(all) do
    local facts = (config.gateways[model.gateway] or models.NONE).facts
    keys[i] = facts and resolver.fold(model.id, facts.compare) or model.id
  end
  local clashes = resolver.collisions(keys)
  if #clashes == 0 then
    return all
  end
  local kept, dropped = {}, {}
  for _, clash in ipairs(clashes) do
    local first, second = kept[clash[1]] or all[clash[1]], all[clash[2]]
    if not models.is_external(first) and not models.is_external(second) then
      conflict(
        report,
        ("two models are named %s"):format(relations.show(first.id < second.id and second or first)),
        { models.note(first), models.note(second) },
        "rename or remove one" .. (first.id ~= second.id and "; this engine does not tell names apart by case" or "")
      )
    end
    if models.is_external(first) and not models.is_external(second) then
      first, second = second, first
    end
    kept[clash[1]], dropped[second] = first, true
  end
  return tables.filter(all, function(model)
    return not dropped[model]
  end)
end

---Reports two views of one name, and a view that would land on another model's table.
---@param all vlroute.Model[]
---@param views vlroute.Views
---@param report vlroute.Report
function collisions.check_views(all, views, report)
  local keys, holders, count = {}, {}, 0
  ---@param model vlroute.Model
  ---@param relation vlroute.Relation?
  local function claim(model, relation)
    if relation then
      count = count + 1
      keys[count] = relations.key(models.spelled(model, relation), views:situation(model).compare)
      holders[count] = model
    end
  end
  for _, model in ipairs(all) do
    claim(model, model.view)
  end
  local view_count = count
  for _, model in ipairs(all) do
    claim(model, model.table)
    claim(model, model.own_view)
  end
  for _, clash in ipairs(resolver.collisions(keys)) do
    local first, second = holders[clash[1]], holders[clash[2]]
    local on_table = clash[2] > view_count
    -- dbt's pointer to a model's latest version is a second model on the same table.
    if first ~= second and clash[1] <= view_count and not (on_table and first.table == second.table) then
      local name = relations.show(first.view)
      conflict(
        report,
        on_table and ("the view %s would land on what another model's owner keeps there"):format(name)
          or ("two models would be published as %s"):format(name),
        { models.note(first), models.note(second) },
        "rename one, or give their gateways different values of virtual_layer_catalog"
      )
    end
  end
end

return collisions
