-- Drops views by their stored names, and only while they bear this store's mark.
local behind = require("vlroute.planning.behind")
local marks = require("vlroute.model.marks")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

local demotion = {}

---@param warehouse vlroute.Warehouse
---@param object vlroute.Object
---@return vlroute.Problem? # why it is not known whether the object is there
function demotion.why_unknown(warehouse, object)
  local survey = warehouse:catalog(object)
  if survey.fault or survey.exists or warehouse:engine(object):is_dropped(object) then
    return survey.fault
  end
  local message = "gateway %q cannot find the catalog %s, so the records of what was in it stay"
  return {
    message = message:format(object.gateway, object.catalog),
    help = ("if it is gone for good, run `vlroute janitor --forget %s`"):format(object.catalog),
  }
end

---@class vlroute.Demotion
---@field report vlroute.Report
---@field warehouse vlroute.Warehouse
---@field store_id string?
---@field environment string
---@field is_optional (fun(view: vlroute.View): boolean?)? # failing to drop such a view is only a warning
---@field loaded table<string, true>? # ids of the projects whose files have the last word on their views
---@field dry_run boolean?

---@param context vlroute.Demotion
---@param views vlroute.FormerView[]
---@return vlroute.FormerView[] gone # dropped, or found not to be there
function demotion.run(context, views)
  local warehouse, report, gone, steps = context.warehouse, context.report, {}, {}
  local later = {}
  ---@param view vlroute.View
  local function severity(view)
    return context.is_optional and context.is_optional(view) and "warning" or "error"
  end
  -- Looking again, after the publishes, also shows whether an old name is just a new view seen through another catalog.
  warehouse:survey(views)
  for _, view in ipairs(views) do
    local unknown, listed = demotion.why_unknown(warehouse, view), warehouse:find(view)
    local whose_else, detail
    if listed then
      whose_else, detail = marks.whose_else(listed, context.store_id, context.environment)
    end
    if unknown then
      report:add(tables.merge(unknown, { severity = severity(view) }))
    elseif listed and not whose_else and marks.is_on(listed.mark, view) then
      local mark = assert(listed.mark)
      if
        behind.is_later(mark, { id = view.id, revision = view.revision })
        and not marks.project_among(mark, context.loaded)
      then
        table.insert(later, behind.note(view, mark, { [view.project_id] = true }))
      end
      steps[#steps + 1] =
        { object = view, statements = warehouse:engine(view):drop(view, "view"), done = context.dry_run or nil }
    else
      gone[#gone + 1] = view
      if whose_else then
        report:add(marks.left_alone(view, detail))
      end
    end
  end
  if later[1] then -- then the others too may be in use again
    report:add({
      message = ("the store is behind the warehouse, so no view of %s is dropped"):format(context.environment),
      notes = later,
      help = behind.HELP,
    })
    return {}
  elseif not context.dry_run then
    warehouse:run(steps, warehouse:phase("demoting", #steps))
  end
  warehouse:report_failures(steps, function(step)
    return {
      severity = severity(step.object --[[@as vlroute.View]]),
      message = ("%s could not be dropped"):format(relations.show(step.object)),
      help = "it is still to be dropped: remove what stands in the way, then run `vlroute apply` or `vlroute janitor`",
    }
  end)
  for _, step in ipairs(steps) do
    if step.done then
      table.insert(gone, step.object)
    end
  end
  return gone
end

return demotion
