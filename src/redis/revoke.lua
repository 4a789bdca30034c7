-- Makes whatever was cached or is being loaded for an id unusable. Returns 1 if the id is hot.
-- With layout = logical the two keys are one, and every id is hot: Java fills no missing entry.
local lock, plain, hot = KEYS[1], KEYS[2], KEYS[3]
local channel, notice = unpack(ARGV)

-- First, because a Redis that is out of memory runs a script only if it starts by deleting.
redis.call('DEL', lock)
if hot ~= plain or redis.call('MGET', plain)[1] == '' then
    redis.call('DEL', plain)
end

-- A hot entry is marked, not deleted, so that the id stays hot. The mark is spliced into the
-- text, because cjson would round long ids. MGET, unlike GET, takes a key of any type.
local is_hot = hot == plain and 1 or redis.call('EXISTS', hot)
local entry = redis.call('MGET', hot)[1]
local mark = '{"revoked":true'
if entry and entry:sub(1, #mark) ~= mark then
  local members = entry:match('^%s*{%s*(".*)')
  redis.call('SET', hot, mark .. (members and ',' .. members or '}'), 'KEEPTTL')
end
redis.call('PUBLISH', channel, notice)
return is_hot
