function result = run_TGMCFplus(seq, ~, ~)
% Runs TGMCFplus for the OTB toolkit. Written by `tgmcf otb matlab`.

python = '/path/to/python';
tracker = '{"format": 2, "name": "tgmcf-plus", "label": "TGMCFplus", "settings": {"max_nodes": 4, "frames_per_node": 2, "threshold": 0.0, "top_values": 1, "node_spacing": 24, "padding": 3.5, "window_cells": 40, "label_sigma": 0.09, "parent_pull": 0.7, "colour_channels": 4, "colour_weight": 0.26, "motion_prior": 0.45, "momentum": 0.5, "even_trust": 0.115, "lost_below": 0.4, "ties": "edge", "replay_parent": false, "sub_cell": true, "keep_root": true, "size": "free", "rotation": true, "hold_still": true, "recovery": true, "matcher": false, "filter": "constrained", "features": "auto"}, "folder": ""}';

request = tempname();
reply = tempname();
cleanup = onCleanup(@() remove_files({request, reply}));

file = fopen(request, 'w', 'n', 'UTF-8');
fprintf(file, '%s\n', tracker, sprintf('%.17g ', seq.init_rect), seq.s_frames{:});
fclose(file);

setenv('TGMCF_PYTHON', python);
setenv('TGMCF_REQUEST', request);
setenv('TGMCF_REPLY', reply);
if ispc
    program = '"%TGMCF_PYTHON%"';
else
    program = '"$TGMCF_PYTHON"';
end
[status, output] = system([program ' -m otb_wrapper.matlab 2>&1']);
if status ~= 0
    % The toolkit catches errors and hides their text.
    fprintf(2, '%s\n', output);
    error('tgmcf:failed', 'TGMCFplus failed: %s', output);
end

file = fopen(reply, 'r', 'ieee-le');
values = fread(file, Inf, 'double');
fclose(file);
result = struct('type', 'rect', 'res', reshape(values(1:end-1), 4, [])', 'fps', values(end));
end

function remove_files(paths)
for k = 1:numel(paths)
    if exist(paths{k}, 'file')
        delete(paths{k});
    end
end
end
