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
---@generic T: vlroute.RoutedModel
---@param all T[]
---@param config vlroute.Config
---@param report vlroute.Report
---@return T[]
function collisions.distinct(all, config, report)
  local rows = models.rows(all)
  local clashes = resolver.collisions(
    rows,
    tables.map(rows, function(model)
      local facts = (config.gateways[model.gateway] or models.NONE).facts
      return facts and facts.compare or "keep"
    end)
  )
  if #clashes == 0 then
    return all
  end
  local kept, dropped = {}, {}
  for _, clash in ipairs(clashes) do
    local first, second = kept[clash[1]] or rows[clash[1]], rows[clash[2]]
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
---@param all vlroute.ResolvedModel[]
---@param views vlroute.Views
---@param report vlroute.Report
function collisions.check_views(all, views, report)
  local names, cases, holders, given = {}, {}, {}, {}
  ---@param model vlroute.ResolvedModel
  ---@param name (vlroute.Relation|vlroute.ViewName)?
  ---@param row vlroute.ResolvedModel?
  local function claim(model, name, row)
    if name then
      local count, subject = #names + 1, row or model
      names[count], cases[count] = models.spelled(subject, name), views:group(subject).compare
      holders[count], given[count] = model, name
    end
  end
  for _, model in ipairs(all) do
    for _, view in ipairs(model.views) do
      claim(model, view, view.row)
    end
  end
  local view_count = #names
  for _, model in ipairs(all) do
    claim(model, not model.shares_table and model.table or nil)
    claim(model, model.own_view)
    for _, alias in ipairs(model.aliases or models.NONE) do
      claim(model, alias.row and alias.row.own_view)
    end
  end
  for _, clash in ipairs(resolver.collisions(names, cases)) do
    local on_table = clash[2] > view_count
    if clash[1] <= view_count and not (on_table and holders[clash[1]] == holders[clash[2]]) then
      local first, second = given[clash[1]].row or holders[clash[1]], given[clash[2]].row or holders[clash[2]]
      local name = relations.show(given[clash[1]])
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
