-- SPDX-License-Identifier: MIT
-- From layout 1, whose stream and down keys stay as they are. It also had a record for each living
-- key: a letter, the last known beat, and a byte for each watcher that had heard it since.

local function state_from_layout_1(old)
    state = new_state(old.clock)
    state.born, state.serial, state.decided = old.epoch, old.serial, old.decided
    state.printed = {old.decided, old.serial}
    state.upgrade = {cursor = '0', clock = old.clock, in_grace = old.grace.finish > old.clock}
    state.gone_at, state.gone = max(wall, old.clock), 'the watchers of an earlier release have gone'
    local text = digits(old.forget_after) .. ' ' .. digits(old.timeout) .. '\n'
    take_settings(text, -old.epoch)
    return text
end

-- A scan's cursor means nothing on another server, so it goes round until only down keys are left.
local function move_living_records()
    local cursor, found = unpack(redis.call('HSCAN', RECORDS, state.upgrade.cursor, 'COUNT', STEP))
    for i = 1, #found, 2 do
        local key, record = found[i], found[i + 1]
        if string.sub(record, 1, 1) == 'd' then
            redis.call('ZADD', DOWN, 'NX', now, key)
        elseif key ~= '' then
            local _, beat = parse_record(record)
            local overdue = beat + state.timeouts[1] < state.upgrade.clock
            if #record > 9 or overdue and state.upgrade.in_grace then
                beat = state.upgrade.clock
            end
            drop_record(key)
            if beat > 0 then
                redis.call('ZADD', UNSORTED, score_of(0, beat), key)
            else
                expect(state.timeouts[1], key)
            end
        end
    end
    state.upgrade.cursor, state.sorting, dirty = cursor, true, true
    if redis.call('HLEN', RECORDS) <= redis.call('ZCARD', DOWN) then
        state.upgrade = nil
    end
end
