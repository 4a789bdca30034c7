-- Deletes a hot entry that promote.lua made, unless it has since been pinned or has otherwise lost
-- its promoted flag. Returns 1 if it deleted the entry, or 0.
if not is_promoted() then
    return 0
end
redis.call('DEL', lock, plain, hot)
return 1
