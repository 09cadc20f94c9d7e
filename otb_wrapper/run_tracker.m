function result = run_$label(seq, ~, ~)
% Runs $label for the OTB toolkit. Written by `tgmcf otb matlab`.

python = $python;
tracker = $tracker;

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
    program = '"$$TGMCF_PYTHON"';
end
[status, output] = system([program ' -m otb_wrapper.matlab 2>&1']);
if status ~= 0
    % The toolkit catches errors and hides their text.
    fprintf(2, '%s\n', output);
    error('tgmcf:failed', '$label failed: %s', output);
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
