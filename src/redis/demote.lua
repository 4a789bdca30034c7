-- Deletes a hot entry that promote.lua made, and that nobody has pinned or rewritten since.
-- Returns 1 if it did.
if not is_promoted() then
    return 0
end
redis.call('DEL', lock, plain, hot)
publish_notice()
return 1
