-- The exit statuses.
local status = { DONE = 0, ERROR = 1, WRONG_USAGE = 2, DIFFERENT = 3 }

---@param has_failed any
---@return integer
function status.of_failure(has_failed)
  return has_failed and status.ERROR or status.DONE
end

return status
