-- Checks an argument of a public function, and blames the line that called it.

---@param name string # the argument's
---@param value any
---@param expected type
---@param is_optional boolean?
return function(name, value, expected, is_optional)
  if type(value) ~= expected and not (is_optional and value == nil) then
    error(("%s should be a %s, not %s"):format(name, expected, value == nil and "nil" or "a " .. type(value)), 3)
  end
end
