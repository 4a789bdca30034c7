-- Takes or renews an entity's lease, which reads "basis|database". With `claims`, it also takes one
-- that the same database holds for another basis. An empty `mine` only reads.
-- Its keys are the lease, the checkpoint, the other feed's checkpoint and the mark of a purge.
-- Returns the lease, the checkpoint and that mark.
local lease, _, other_key = unpack(KEYS)
local mine, claims, ttl = unpack(ARGV)

local held, checkpoint, other, purged = unpack(redis.call('MGET', unpack(KEYS)))
if mine ~= '' and (not held or held == mine and redis.call('PTTL', lease) < 0.8 * ttl
    or held ~= mine and claims == '1' and held:match('|.*') == mine:match('|.*')) then
    redis.call('DEL', lease) -- so that the SET runs when Redis is out of memory
    redis.call('SET', lease, mine, 'PX', ttl)
    held = mine
end

-- Entries of this basis are about to be stored. The other feed's checkpoint must not vouch for them
-- under another, and its nodes must not store theirs: it gets this basis, and covers nothing.
local version = mine:match('[^|]*') .. ' '
if other and held == mine and other:sub(1, #version) ~= version then
    redis.call('DEL', other_key)
    redis.call('SET', other_key, version .. '0 0 0  ')
end
return {held or '', checkpoint or '', purged or ''}
