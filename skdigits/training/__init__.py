"""What both engines share: batches, schedules, augmentation, observers, calibration."""
