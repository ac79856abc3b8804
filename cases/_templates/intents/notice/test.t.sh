t_A1() { [ "$(cat lib/notice.txt)" = 'We sail at dawn.' ]; }
